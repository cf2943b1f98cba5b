"""The suite that the speed targets are measured against: 25 tests of one call each."""

import unittest

from gradescope_utils.autograder_utils.decorators import weight
from word_wrangler import gen_all_strings, intersect, merge, merge_sort, remove_duplicates


class TestWordWrangler(unittest.TestCase):
    @weight(4)
    def test_remove_duplicates_empty(self):
        self.assertEqual(remove_duplicates([]), [])

    @weight(4)
    def test_remove_duplicates_one(self):
        self.assertEqual(remove_duplicates([1]), [1])

    @weight(4)
    def test_remove_duplicates_runs(self):
        self.assertEqual(remove_duplicates([1, 1, 2, 3, 3]), [1, 2, 3])

    @weight(4)
    def test_remove_duplicates_distinct(self):
        self.assertEqual(remove_duplicates([1, 2, 3]), [1, 2, 3])

    @weight(4)
    def test_remove_duplicates_strings(self):
        self.assertEqual(remove_duplicates(["", "a", "a"]), ["", "a"])

    @weight(4)
    def test_intersect_empty(self):
        self.assertEqual(intersect([], [1]), [])

    @weight(4)
    def test_intersect_disjoint(self):
        self.assertEqual(intersect([1, 3], [2, 4]), [])

    @weight(4)
    def test_intersect_overlap(self):
        self.assertEqual(intersect([1, 2, 3], [2, 3, 4]), [2, 3])

    @weight(4)
    def test_intersect_equal(self):
        self.assertEqual(intersect([1, 2], [1, 2]), [1, 2])

    @weight(4)
    def test_intersect_strings(self):
        self.assertEqual(intersect(["a", "b"], ["b", "c"]), ["b"])

    @weight(4)
    def test_merge_empty(self):
        self.assertEqual(merge([], []), [])

    @weight(4)
    def test_merge_one_side(self):
        self.assertEqual(merge([1, 2], []), [1, 2])

    @weight(4)
    def test_merge_interleaved(self):
        self.assertEqual(merge([1, 3], [2, 4]), [1, 2, 3, 4])

    @weight(4)
    def test_merge_duplicates(self):
        self.assertEqual(merge([1, 2], [2]), [1, 2, 2])

    @weight(4)
    def test_merge_strings(self):
        self.assertEqual(merge(["b"], ["a", "c"]), ["a", "b", "c"])

    @weight(4)
    def test_merge_sort_empty(self):
        self.assertEqual(merge_sort([]), [])

    @weight(4)
    def test_merge_sort_one(self):
        self.assertEqual(merge_sort([1]), [1])

    @weight(4)
    def test_merge_sort_reversed(self):
        self.assertEqual(merge_sort([3, 2, 1]), [1, 2, 3])

    @weight(4)
    def test_merge_sort_duplicates(self):
        self.assertEqual(merge_sort([2, 1, 2]), [1, 2, 2])

    @weight(4)
    def test_merge_sort_long(self):
        self.assertEqual(merge_sort(list(range(50, 0, -1))), list(range(1, 51)))

    @weight(4)
    def test_gen_all_strings_empty(self):
        self.assertEqual(gen_all_strings(""), [""])

    @weight(4)
    def test_gen_all_strings_one(self):
        self.assertCountEqual(gen_all_strings("a"), ["", "a"])

    @weight(4)
    def test_gen_all_strings_two(self):
        self.assertCountEqual(gen_all_strings("ab"), ["", "a", "b", "ab", "ba"])

    @weight(4)
    def test_gen_all_strings_repeats(self):
        self.assertEqual(gen_all_strings("aab").count("aa"), 2)

    @weight(4)
    def test_gen_all_strings_four(self):
        self.assertEqual(len(gen_all_strings("abcd")), 65)
