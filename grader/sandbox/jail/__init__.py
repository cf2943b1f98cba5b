"""The kernel's layers of confinement: which there are, and putting them on."""
