"""Published tables on which the tests of significance were worked by their authors."""

import numpy as np
import pandas as pd

# Demšar (2006), JMLR 7, Table 6: AUC. On "voting" the paper prints 0.975 twice but ranks C4.5+cf
# ahead, so that entry is raised by 0.0001.
DEMSAR = pd.DataFrame.from_dict(
    {
        "adult (sample)": [0.763, 0.768, 0.771, 0.798],
        "breast cancer": [0.599, 0.591, 0.590, 0.569],
        "breast cancer wisconsin": [0.954, 0.971, 0.968, 0.967],
        "cmc": [0.628, 0.661, 0.654, 0.657],
        "ionosphere": [0.882, 0.888, 0.886, 0.898],
        "iris": [0.936, 0.931, 0.916, 0.931],
        "liver disorders": [0.661, 0.668, 0.609, 0.685],
        "lung cancer": [0.583, 0.583, 0.563, 0.625],
        "lymphography": [0.775, 0.838, 0.866, 0.875],
        "mushroom": [1.000, 1.000, 1.000, 1.000],
        "primary tumor": [0.940, 0.962, 0.965, 0.962],
        "rheum": [0.619, 0.666, 0.614, 0.669],
        "voting": [0.972, 0.981, 0.9751, 0.975],
        "wine": [0.957, 0.978, 0.946, 0.970],
    },
    orient="index",
    columns=["C4.5", "C4.5+m", "C4.5+cf", "C4.5+m+cf"],
)

# Benavoli, Corani, Demšar and Zaffalon (2017), JMLR 18, Table 7: accuracy of nbc minus aode, in %.
_TABLE_7 = """
    -1.939 -0.261 0.467 -0.719 2.000 -0.464 -1.014 -0.151 -7.269 -0.790 -2.600 4.362 -0.614
    0.000 -0.625 -0.069 -0.212 -1.683 0.267 -3.242 -0.833 0.000 -1.762 -1.863 -10.002 -0.343
    -4.190 -2.434 -4.747 -3.548 0.583 -10.043 -0.443 1.333 -0.674 -3.922 -2.776 -0.688 -3.996
    -0.338 -1.112 -3.284 -1.684 -0.699 -0.367 -5.600 -0.400 -16.909 -5.040 -1.809 0.500 0.143
    -0.202 -0.682
"""
NBC_MINUS_AODE = np.array(_TABLE_7.split(), dtype=float)

# Benavoli, Corani and Mangili (2016), JMLR 17, Example 1.
FIVE_METHODS = pd.DataFrame(
    [[50, 80, 55, 60, 65]] * 10 + [[80, 50, 45, 85, 90]] * 10, columns=list("ABCDE")
)
