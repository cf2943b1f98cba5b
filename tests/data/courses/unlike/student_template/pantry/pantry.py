"""Keeping track of ingredients."""


class OutOfStock(ValueError):
    pass


def scale(recipe, factor):
    pass


class Pantry:
    def add(self, ingredient, weight):
        pass

    def cook(self, recipe):
        pass

    def stock(self):
        pass

    def __len__(self):
        pass
