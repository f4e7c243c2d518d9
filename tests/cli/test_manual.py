"""The manual's links, and the files that it names."""

import re
import unittest

from harness import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    """Each local link's file, and its anchor or ""."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


class Manual(unittest.TestCase):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in links_of(page):
                with self.subTest(page=page.name, target=target.name, anchor=anchor):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_of(target))

    def test_the_readme_leads_to_every_page(self):
        linked = {target for target, _ in links_of(ROOT / "README.md")}
        self.assertLessEqual(set(ROOT.glob("docs/*.md")), linked)

    def test_source_files_that_are_named_exist(self):
        folders = "bench|cli|ensemble|gpu|mpi|results|scripts|search|subnetworks|tests"
        pattern = rf"`((?:{folders}|adanet)/[\w/.-]+\.(?:c|h|cu|py|sh))`"
        named = {path for page in PAGES for path in re.findall(pattern, prose_of(page))}
        self.assertIn("adanet/compute/op.h", named)
        self.assertEqual([path for path in named if not (ROOT / path).exists()], [])


if __name__ == "__main__":
    unittest.main()
