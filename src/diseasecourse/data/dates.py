"""The length of a year, by which every reader turns dates into ages."""

import pandas as pd

DAYS_A_YEAR = 365.25
YEAR = pd.Timedelta(days=DAYS_A_YEAR)
