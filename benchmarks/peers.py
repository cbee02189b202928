"""What a user would build from other libraries instead."""

from chemotools.scatter import MultiplicativeScatterCorrection
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline


def cabbage_pipeline(training):
    """The cabbage recipe's features, and LDA. It is spared the gate, which no such pipeline returns."""
    pipeline = make_pipeline(MultiplicativeScatterCorrection(), PCA(23), LinearDiscriminantAnalysis())
    return pipeline.fit(training.y, training.labels)
