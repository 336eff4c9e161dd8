"""Two classic examples: Russell and Norvig's restaurant, and 100 days of rain and cloud."""

import numpy as np
import pandas as pd

RESTAURANT = pd.DataFrame(
    {
        "Alt": list("YYNYYNNNNYNY"),
        "Bar": list("NNYNNYYNYYNY"),
        "Fri": list("NNNYYNNNYYNY"),
        "Hun": list("YYNYNYNYNYNY"),
        "Pat": [{"N": "None", "S": "Some", "F": "Full"}[it] for it in "SFSFFSNSFFNF"],
        "Price": ["$" * int(it) for it in "311132121311"],
        "Rain": list("NNNYNYYYYNNN"),
        "Res": list("YNNNYYNYNYNN"),
        "Type": [["French", "Thai", "Burger", "Italian"][int(it)] for it in "012103212312"],
        "Est": [["0-10", "10-30", "30-60", ">60"][int(it)] for it in "020130003102"],
        "WillWait": [{"Y": "Yes", "N": "No"}[it] for it in "YNYYNYNYNNNY"],
    }
)
RAINING, CLOUDY = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [24, 1, 25, 50], axis=0).T
