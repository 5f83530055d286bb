from bs4 import BeautifulSoup

from benchmarks.gallery import CASES
from reportgen import Memo
from reportgen.render.page import Page

NAMES = ["reference", *CASES]


def soup(memo):
    return BeautifulSoup(Page.of(memo, charts=False).body, "html.parser")


def words(node):
    return " ".join(node.get_text().split())


def edited(memo, changes, *, restate=True):
    """The memo with the values at some dotted paths replaced, and with the claims that then follow."""
    saved = memo.model_dump(mode="json")
    for path, value in changes.items():
        *parents, key = path.split(".")
        node = saved
        for parent in parents:
            node = node[parent]
        node[key] = value
    memo = Memo.model_validate(saved)
    return memo.with_claims() if restate else memo
