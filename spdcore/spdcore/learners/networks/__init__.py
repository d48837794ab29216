"""Networks as learners: their race, their training, and those that they are compared with."""

from spdcore.learners.networks._costs import training_operations
from spdcore.learners.networks._matching import matched_size, widened_to_match
from spdcore.learners.networks._race import ALL_DIVERGED, Race
from spdcore.learners.networks._references import reference_networks
from spdcore.learners.networks._supernet import train_supernet
from spdcore.learners.networks._trainer import Trainer, open_trainer
from spdcore.learners.networks._training import network_parameters, suits
