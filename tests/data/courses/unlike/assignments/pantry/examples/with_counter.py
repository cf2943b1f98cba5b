# fails: nothing
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class OutOfStock(ValueError):
    ingredient: str
    shortfall: float


def scale(recipe, factor):
    return {name: recipe[name] / (1 / factor) for name in sorted(recipe, reverse=True)}


@dataclass
class Pantry:
    shelf: Counter = field(default_factory=Counter)

    def add(self, ingredient, weight):
        if not weight > 0:
            raise ValueError("a weight must be positive")
        self.shelf[ingredient] += weight

    def cook(self, recipe):
        for ingredient, shortfall in (Counter(recipe) - self.shelf).items():
            raise OutOfStock(ingredient, shortfall)
        self.shelf -= Counter(recipe)

    def stock(self):
        return self.shelf.copy()

    def __len__(self):
        return len(self.shelf)
