"""The works that results cite: authors, title, venue, year and, where one is known, identifier."""

NEGATIVE_TEMPLATES = (
    "Terhörst, Huber, Damer, Kirchbuchner and Kuijper: Unsupervised Enhancement of Soft-biometric "
    "Privacy with Negative Face Recognition. Preprint, 2020. arXiv:2002.09181."
)
LEACE = (
    "Belrose, Schneider-Joseph, Ravfogel, Cotterell, Raff and Biderman: LEACE: Perfect Linear "
    "Concept Erasure in Closed Form. Advances in Neural Information Processing Systems (NeurIPS), "
    "2023. arXiv:2306.03819."
)
PE_MIU = (
    "Terhörst, Riehl, Damer, Rot, Bortolato, Kirchbuchner, Štruc and Kuijper: PE-MIU: A "
    "Training-Free Privacy-Enhancing Face Recognition Approach Based on Minimum Information Units. "
    "IEEE Access, 2020. doi:10.1109/ACCESS.2020.2994960."
)
IVE = (
    "Terhörst, Damer, Kirchbuchner and Kuijper: Suppressing Gender and Age in Face Templates Using "
    "Incremental Variable Elimination. IEEE International Conference on Biometrics (ICB), 2019."
)
COSINE_NOISE = (
    "Terhörst, Damer, Kirchbuchner and Kuijper: Unsupervised Privacy-Enhancement of Face "
    "Representations Using Similarity-Sensitive Noise Transformations. Applied Intelligence 49(8), "
    "3043–3060, 2019. doi:10.1007/s10489-019-01432-5."
)
SCORE_ATTACK = (
    "Osorio-Roig, Rathgeb, Drozdowski, Terhörst, Štruc and Busch: An Attack on Facial "
    "Soft-Biometric Privacy Enhancement. IEEE Transactions on Biometrics, Behavior, and Identity "
    "Science 4(2), 263–275, 2022. doi:10.1109/TBIOM.2022.3172724."
)
LINKABILITY = (
    "Gomez-Barrero, Galbally, Rathgeb and Busch: General Framework to Evaluate Unlinkability in "
    "Biometric Template Protection Systems. IEEE Transactions on Information Forensics and "
    "Security 13(6), 1406–1420, 2018. doi:10.1109/TIFS.2017.2788000."
)
CAPACITY = (
    "Boddeti, Sreekumar and Ross: On the Biometric Capacity of Generative Face Models. IEEE "
    "International Joint Conference on Biometrics (IJCB), 2023. arXiv:2308.02065."
)
DCFACE = (
    "Kim, Liu, Jain and Liu: DCFace: Synthetic Face Generation with Dual Condition Diffusion "
    "Model. IEEE/CVF Conference on Computer Vision and Pattern Recognition (CVPR), 12715–12725, "
    "2023. arXiv:2304.07060."
)
DETECTORS = {
    "YuNet": "Wu, Peng and Yu: YuNet: A Tiny Millisecond-level Face Detector. Machine Intelligence "
    "Research 20, 656–665, 2023. doi:10.1007/s11633-023-1423-y.",
    "SCRFD": "Guo, Deng, Lattas and Zafeiriou: Sample and Computation Redistribution for Efficient "
    "Face Detection. arXiv:2105.04714, 2021.",
}

BY_TERM = {
    "FNMR": "ISO/IEC 19795-1:2021: Information Technology — Biometric Performance Testing and "
    "Reporting — Part 1: Principles and Framework. 2021.",
    "DET": "Martin, Doddington, Kamm, Ordowski and Przybocki: The DET Curve in Assessment of "
    "Detection Task Performance. Eurospeech, 1895–1898, 1997. doi:10.21437/Eurospeech.1997-504.",
    "d′": "Daugman: Biometric Decision Landscapes. University of Cambridge Computer Laboratory, "
    "2000. Technical report UCAM-CL-TR-482.",
    "jackknife": "Efron and Stein: The Jackknife Estimate of Variance. The Annals of Statistics "
    "9(3), 586–596, 1981. doi:10.1214/aos/1176345462.",
    "Wilson's interval": "Wilson: Probable Inference, the Law of Succession, and Statistical "
    "Inference. Journal of the American Statistical Association 22(158), 209–212, 1927. "
    "doi:10.1080/01621459.1927.10502953.",
    "Vendi": "Friedman and Dieng: The Vendi Score: A Diversity Evaluation Metric for Machine "
    "Learning. Transactions on Machine Learning Research, 2023. arXiv:2210.02410.",
    "expectation propagation": "Minka: Expectation Propagation for Approximate Bayesian Inference. "
    "Uncertainty in Artificial Intelligence (UAI), 362–369, 2001. arXiv:1301.2294.",
    "random forest": "Breiman: Random Forests. Machine Learning 45(1), 5–32, 2001. "
    "doi:10.1023/A:1010933404324.",
    "least-squares SVM": "Suykens and Vandewalle: Least Squares Support Vector Machine "
    "Classifiers. Neural Processing Letters 9(3), 293–300, 1999. doi:10.1023/A:1018628609742.",
}
"""Tools that many analyses share. A report cites each one that it names."""
