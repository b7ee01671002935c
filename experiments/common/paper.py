"""Figures printed in "Replicating TRACE" (Chadyuk, Zhang and Kucukates), to show beside ours."""

THRESHOLD_CONSTANT = 1.72e-2
"""C in the original TRACE paper's law τ = C / V."""

HEADLINE = {
    "test_f1": "0.901 / 0.905",
    "threshold": "0.03",
    "redundancy": "0.593 / 0.590",
    "epsilon": "about 0.13",
    "true_pairs": "50–53",
    "lag_one_share": "0.84",
    "lag_one_recall": "0.97–0.99",
    "deep_recall": "0.004",
}

TABLE_2_TEST_F1 = {
    100: (0.883, 0.859, 0.859),
    500: (0.908, 0.889, 0.893),
    1000: (0.901, 0.905, 0.897),
    2000: (0.899, 0.896, 0.900),
}
TABLE_2_LAW_F1 = {
    100: (0.245, 0.254, 0.249),
    500: (0.301, 0.305, 0.296),
    1000: (0.375, 0.384, 0.393),
    2000: (0.474, 0.487, 0.482),
}
TABLE_2_REFINED_THRESHOLD = {100: 0.14, 500: 0.046, 1000: 0.034, 2000: 0.029}
TABLE_2_EXPONENT = -0.552
