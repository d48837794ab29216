"""MATLAB's .mat files up to v7, through SciPy. v7.3 is HDF5."""

import io

import numpy as np

from spdcore.data.reading._files import File, Reading
from spdcore.data.reading._hdf5 import CELL_TABLE, MATLAB_OBJECT, read_hdf5
from spdcore.data.reading._mat5 import checked_variables
from spdcore.data.reading._variables import Variables


def read_mat(file: File, reading: Reading) -> Variables:
    from scipy.io import matlab

    with file.open() as stream:
        version, _ = matlab.matfile_version(stream)
        if version == 2:
            return read_hdf5(file, reading, from_matlab=True)
        if version == 0:
            reading.reserve(file.size)
        variables = Variables(from_matlab=True)
        for content in checked_variables(stream, reading) if version else [stream.read()]:
            for name, value in matlab.loadmat(io.BytesIO(content), squeeze_me=True).items():
                if isinstance(value, matlab.MatlabOpaque):
                    name = _object_name(name, value)
                if not name.startswith("__"):
                    variables.add(name, _plain(value))
        return variables


def _object_name(name: str, value: np.ndarray) -> str:
    """SciPy files an object under `None`, and its real name in its first field."""
    own = value.ravel()[0][0]
    return own.decode(errors="replace") if name == "None" and isinstance(own, bytes) else name


def _plain(value: object) -> object:
    """Structs as dicts and cell arrays as lists."""
    if not isinstance(value, np.ndarray | np.generic | str | int | float | complex):
        return MATLAB_OBJECT
    if not isinstance(value, np.ndarray):
        return value
    if type(value) is not np.ndarray:
        return MATLAB_OBJECT
    if fields := value.dtype.names:
        records = [{field: _plain(item[field]) for field in fields} for item in value.ravel("F")]
        return records[0] if len(records) == 1 else records
    if value.dtype != object:
        return value
    if value.ndim > 1:
        return CELL_TABLE
    return _plain(value.item()) if value.ndim == 0 else [_plain(item) for item in value]
