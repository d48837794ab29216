"""Files to data sets."""

from spdcore.data.reading._devices import VOLTS
from spdcore.data.reading._files import Reading
from spdcore.data.reading._numpy import write_npz
from spdcore.data.reading._read import read_dataset, read_path, read_samples
from spdcore.data.reading._recording import Marker, Recording, UncutRecording
