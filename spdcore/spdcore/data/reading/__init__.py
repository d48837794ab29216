"""Files to data sets."""

from spdcore.data.reading._numpy import write_npz
from spdcore.data.reading._read import read_dataset, read_samples
