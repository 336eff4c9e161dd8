"""From counts to metrics, significance, learning curves and forecasts."""
