# fails: nothing
# Python 2 as CodeSkulptor runs it, with a test print and run() left on.

"""
Student code for Word Wrangler game
"""

import urllib2
import codeskulptor
import poc_simpletest
import poc_wrangler_provided as provided

codeskulptor.set_timeout(60)
WORDFILE = "assets_scrabble_words3.txt"

def remove_duplicates(list1):
    """ No set is used here. """
    pairs = zip(list1, list1[1:])
    return list1[:1] + [after for before, after in pairs if before <> after]

def intersect(list1, list2):
    both = merge(remove_duplicates(list1), remove_duplicates(list2))
    return [both[idx] for idx in xrange(1, len(both)) if both[idx] == both[idx - 1]]

def merge(list1, list2):
    sorted_list = []
    idx1, idx2 = 0, 0
    for dummy in xrange(len(list1) + len(list2)):
        if idx2 == len(list2) or (idx1 < len(list1) and cmp(list1[idx1], list2[idx2]) < 1):
            sorted_list.append(list1[idx1])
            idx1 += 1
        else:
            sorted_list.append(list2[idx2])
            idx2 += 1
    return sorted_list

def merge_sort(list1):
    if len(list1) <= 1:
        return list(list1)
    mid = len(list1) / 2
    return merge(merge_sort(list1[:mid]), merge_sort(list1[mid:]))

def gen_all_strings(word):
    if len(word) == 0:
        return [""]
    rest_strings = gen_all_strings(word[1:])
    answer = []
    for string in rest_strings:
        answer += map(lambda pos: string[:pos] + word[0] + string[pos:], range(len(string) + 1))
    return answer + rest_strings

def load_words(filename):
    netfile = urllib2.urlopen(codeskulptor.file2url(filename))
    return [line[:-1] for line in netfile.readlines()]

def run():
    words = load_words(WORDFILE)
    wrangler = provided.WordWrangler(words, remove_duplicates,
                                     intersect, merge_sort,
                                     gen_all_strings)
    provided.run_game(wrangler)

print "testing", merge_sort([3, 1, 2])
suite = poc_simpletest.TestSuite()
suite.run_test(merge([1], [2]), [1, 2], "merge")
suite.report_results()
run()
