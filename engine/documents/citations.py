"""The works that documents cite."""

NEGATIVE_TEMPLATES = (
    "Terhörst, Huber, Damer, Kirchbuchner and Kuijper: Unsupervised Enhancement of Soft-biometric "
    "Privacy with Negative Face Recognition. 2020. arXiv:2002.09181."
)
CAPACITY = (
    "Boddeti, Sreekumar and Ross: On the Biometric Capacity of Generative Face Models. "
    "IJCB 2023. arXiv:2308.02065."
)
DISTINCT_COUNT = "Kim et al.: DCFace. 2023."
ERASURE = "Belrose et al.: LEACE. 2023."
LINKABILITY = "Gomez-Barrero et al. IEEE Transactions on Information Forensics and Security, 2018."
SCORE_BASED_TEST = "Osorio-Roig et al. arXiv:2111.12405."
