"""Stands in for the game while grading, so that a call to run() ends at once."""

import os


class WordWrangler:
    def __init__(self, words, remove_duplicates, intersect, merge_sort, gen_all_strings):
        pass

    def start_game(self, word):
        pass

    def enter_guess(self, guess):
        pass

    def peek(self, index):
        pass

    def get_strings(self):
        return []


def find_dictionary():
    return os.devnull


def run_game(wrangler):
    pass
