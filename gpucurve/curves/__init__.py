"""From a study's counts to learning curves, forecasts and sample sizes."""
