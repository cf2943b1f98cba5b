# fails: cook/correct, test_shortfall
# hint: none
class OutOfStock(ValueError):
    def __init__(self, ingredient, shortfall):
        super().__init__(ingredient)
        self.ingredient = ingredient
        self.shortfall = shortfall


def scale(recipe, factor):
    return {ingredient: weight * factor for ingredient, weight in recipe.items()}


class Pantry:
    def __init__(self):
        self._weights = {}

    def add(self, ingredient, weight):
        if weight <= 0:
            raise ValueError
        self._weights[ingredient] = self._weights.get(ingredient, 0) + weight

    def cook(self, recipe):
        for ingredient, weight in recipe.items():
            shortfall = weight - self._weights.get(ingredient, 0)
            if shortfall > 0:
                raise ValueError(ingredient)
        for ingredient, weight in recipe.items():
            self._weights[ingredient] -= weight

    def stock(self):
        return {name: weight for name, weight in self._weights.items() if weight}

    def __len__(self):
        return len(self.stock())
