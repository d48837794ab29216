"""Training, validation and test parts, and the validation folds."""

from spdcore.data.splitting._folds import Fold, validation_folds
from spdcore.data.splitting._splits import Split, chosen_rows, follows_given_split, split_rows
from spdcore.data.splitting._units import Units
