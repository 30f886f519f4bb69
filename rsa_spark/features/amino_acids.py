"""Published properties of the amino acids, standardised, with a row of zeros for X."""

import numpy as np

# In the order of AMINO_ACIDS: A R N D C Q E G H I L K M F P S T W Y V.
# fmt: off
_PUBLISHED = {
    # Fauchère and Pliška 1983
    "hydrophobicity": (0.31, -1.01, -0.60, -0.77, 1.54, -0.22, -0.64, 0.00, 0.13, 1.80,
                       1.70, -0.99, 1.23, 1.79, 0.72, -0.04, 0.26, 2.25, 0.96, 1.22),
    # Kyte and Doolittle 1982
    "hydropathy": (1.8, -4.5, -3.5, -3.5, 2.5, -3.5, -3.5, -0.4, -3.2, 4.5,
                   3.8, -3.9, 1.9, 2.8, -1.6, -0.8, -0.7, -0.9, -1.3, 4.2),
    # Zamyatnin 1972
    "volume": (88.6, 173.4, 114.1, 111.1, 108.5, 143.8, 138.4, 60.1, 153.2, 166.7,
               166.7, 168.6, 162.9, 189.9, 112.7, 89.0, 116.1, 227.8, 193.6, 140.0),
    "charge": (0, 1, 0, -1, 0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0),
    # Chou and Fasman 1978
    "helix": (1.42, 0.98, 0.67, 1.01, 0.70, 1.11, 1.51, 0.57, 1.00, 1.08,
              1.21, 1.16, 1.45, 1.13, 0.57, 0.77, 0.83, 1.08, 0.69, 1.06),
    "strand": (0.83, 0.93, 0.89, 0.54, 1.19, 1.10, 0.37, 0.75, 0.87, 1.60,
               1.30, 0.74, 1.05, 1.38, 0.55, 0.75, 1.19, 1.37, 1.47, 1.70),
    # D, E, K, Q and R: the long polar side chains that crowd a protein's surface
    "surface": (0, 1, 0, 1, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0),
}
# fmt: on

HYDROPATHY = np.array([*_PUBLISHED["hydropathy"], 0])  # on Kyte and Doolittle's own scale
PROPERTY_NAMES = list(_PUBLISHED)
_raw = np.array(list(_PUBLISHED.values())).T
PROPERTIES = np.vstack([(_raw - _raw.mean(0)) / _raw.std(0), np.zeros(len(_PUBLISHED))]).astype(
    np.float32
)
