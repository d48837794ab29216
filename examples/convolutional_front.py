"""A searched SPD network on top of a small convolutional network, trained together.

Covariance pooling joins the two, as in the paper's experiment on AFEW. The images are
scikit-learn's handwritten digits.
"""

import argparse

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from spdcore.models import DerivedNetwork
from spdcore.nn import CovariancePooling
from spdcore.spec import load_architecture
from spdcore.training import RiemannianAdam

FEATURES = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--architecture", default="radar", help="an architecture.json or a name")
parser.add_argument("--epochs", type=int, default=8)
arguments = parser.parse_args()

torch.manual_seed(0)
digits = load_digits()
images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
train_images, test_images, train_labels, test_labels = train_test_split(
    images, torch.tensor(digits.target), stratify=digits.target, random_state=0
)

model = nn.Sequential(
    nn.Conv2d(1, FEATURES, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(FEATURES, FEATURES, 3, padding=1),
    nn.BatchNorm2d(FEATURES),
    CovariancePooling(ridge=1e-2),
    DerivedNetwork(load_architecture(arguments.architecture), size=FEATURES, classes=10),
)
# One optimiser moves the convolutions in flat space and the SPD layers on their manifolds.
optimiser = RiemannianAdam(model, learning_rate=0.01)

for epoch in range(1, arguments.epochs + 1):
    for rows in torch.randperm(len(train_images)).tensor_split(len(train_images) // 32):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(train_images[rows]), train_labels[rows])
        loss.backward()
        optimiser.step()
    print(f"Epoch {epoch}: loss {loss.item():.3f}")

with torch.no_grad():
    hits = model.eval()(test_images).argmax(1) == test_labels
print(f"Test accuracy: {hits.float().mean():.3f}")
