"""The report, as headless Chromium shows it."""

import json
import math
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from browser import CHROMIUM, Browser

if not CHROMIUM:
    print("skipped: Chromium is not installed")
    sys.exit(77)

ADANET, MAKE_RUN = sys.argv[1:3]
COLUMN = "</script><b>"
LABELS = ["<img src=x onerror=alert(1)>", "<!--<script>", "a&amp;b"]
FIRST_CELLS = "#candidates .candidate td:first-child"


def write_table(path, target_of):
    rows = [(math.sin(i), math.cos(7 * i)) for i in range(150)]
    lines = [f"{COLUMN},noise,y", *(f"{x},{noise},{target_of(x)}" for x, noise in rows)]
    path.write_text("\n".join(lines) + "\n")


class Report(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name)
        cls.browser = Browser().__enter__()
        cls.addClassCleanup(cls.browser.__exit__)

    def setUp(self):
        self.run_path = self.scratch / self.id()
        self.page = self.scratch / f"{self.id()}.html"
        self.browser.problems.clear()
        self.browser.requests.clear()

    def tearDown(self):
        self.browser.settle()
        self.assertEqual(self.browser.problems, [])
        fetched = {url for url in self.browser.requests if not url.startswith("data:")}
        self.assertEqual(fetched, {self.page.as_uri()})
        self.assertEqual(self.browser.texts("b, img:not([src^='data:'])"), [])

    def show(self, **window):
        subprocess.run([ADANET, "report", self.run_path, "-o", self.page, "--quiet"], check=True)
        self.browser.open(self.page, **window)

    def search(self, target_of, *flags):
        table = self.scratch / "table.csv"
        write_table(table, target_of)
        command = [ADANET, "search", table, "--target", "y", "--out", self.run_path, "--quiet"]
        subprocess.run(
            [*command, "--iterations", "2", "--set", "max_iteration_steps=150", *flags],
            check=True,
            capture_output=True,
        )

    def make_run(self, iterations, subnetworks):
        subprocess.run([MAKE_RUN, self.run_path, str(iterations), str(subnetworks)], check=True)

    def assert_charts(self, *titles):
        drawn = self.browser.texts(".card:has(svg) h3")
        self.assertLessEqual(set(titles), set(drawn))

    def assert_fits_the_window(self):
        self.assertTrue(self.browser.evaluate("document.body.scrollWidth <= innerWidth"))

    def test_names_stay_text_in_a_classifiers_report(self):
        self.search(lambda x: LABELS[(x > -0.5) + (x > 0.5)], "--preset", "fast")
        self.show(width=360)
        matrix = "document.querySelector('.confusion').getBoundingClientRect()"
        self.assertLess(self.browser.evaluate(f"{matrix}.right"), 360)
        self.assertIn("accuracy", self.browser.texts("#fit td"))
        self.assertNotIn("average_loss", self.browser.texts("#fit td"))
        self.browser.resize(1200)
        self.assertEqual(self.browser.texts(".bars span")[0], COLUMN)
        self.assertEqual(set(self.browser.texts(".confusion tbody th")), set(LABELS))
        self.assertEqual(sum(map(int, self.browser.texts(".confusion td"))), 150)
        self.assert_charts("Progress", "Learning curves", "Mixture weights", "ROC", "Calibration")
        self.assertTrue({"logits 3", "forest 3"} & set(self.browser.texts(".layer text")))
        self.assertEqual(json.loads(self.browser.texts("pre")[0])["preset"], "fast")

        self.browser.click("th[data-key=parameters]")
        sizes = self.browser.texts("#candidates .candidate td:nth-last-child(3)")
        sizes = [int(size.replace(",", "")) for size in sizes]
        self.assertGreater(len(set(sizes)), 1)
        self.assertEqual(sizes, sorted(sizes))

    def test_it_opens_with_quality_drivers_and_decisions(self):
        self.search(lambda x: "yes" if x > 0.5 else "no", "--preset", "classic", "--cost", "1,4")
        self.show(width=360)
        self.assert_fits_the_window()
        self.assertEqual(self.browser.texts("nav a")[:3], ["Quality", "Drivers", "Decisions"])
        self.assertEqual(self.browser.texts("#quality .note")[0], "Cost per decision")
        rises = f"The chance of yes rises as {COLUMN} grows."
        self.assertIn(rises, self.browser.texts("#drivers .note"))
        self.assert_charts("Gains", "Lift", "Cost against threshold")
        cost = self.browser.texts("#quality strong")[0]
        sentence = f"The model's threshold of 0.20 costs {cost} a row."
        self.assertIn(sentence, self.browser.texts("#decisions p"))
        self.browser.evaluate("""{
            const alarm = document.querySelector("#decisions input");
            alarm.value = 12;
            alarm.dispatchEvent(new Event("input"));
        }""")
        self.assertIn("call for 0.75: --cost 12,4", " ".join(self.browser.texts("#decisions p")))

    def test_several_runs_are_compared(self):
        runs = [self.scratch / name for name in ("<b>short", "long")]
        for self.run_path, steps in zip(runs, (1, 150), strict=True):
            self.search(lambda x: 100 * x, "--preset=classic", f"--set=max_iteration_steps={steps}")
        subprocess.run([ADANET, "report", *runs, "-o", self.page, "--quiet"], check=True)
        self.assertNotIn(str(self.scratch), self.page.read_text())
        self.browser.open(self.page)
        self.assertEqual(self.browser.texts("#comparison a"), ["long", "<b>short"])
        self.assertEqual(self.browser.texts("#comparison .chip"), ["best", "worse"])
        self.assertEqual(self.browser.texts("#quality h2"), ["How good long is"])

    def test_derived_columns_are_named(self):
        spec = {"inputs": [{"type": "derived", "keep": 2}], "forest": {"trees": 9}}
        generator = json.dumps({"name": "pool", "candidates": [spec]})
        self.search(lambda x: 100 * x, "--set", f"generator={generator}")
        self.show(width=360)
        self.assertIn(COLUMN, self.browser.texts("#ensemble td"))
        self.assert_fits_the_window()

    def test_it_tells_what_a_thinned_model_keeps(self):
        for thinning in 0, 1:
            self.search(lambda x: 100 * x, "--folds", "3", "--set", f"thinning={thinning}")
            self.show()
            notes = " ".join(self.browser.texts("#ensemble .note"))
            self.assertEqual("(1 fold)" in notes, thinning > 0, notes)

    def test_a_regression_on_a_dark_phone(self):
        self.search(lambda x: 100 * x, "--preset", "classic")
        self.show(width=360, scheme="dark")
        self.assert_charts("Actual against predicted", "Residuals", "Loss against complexity")
        self.assert_fits_the_window()
        background = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
        self.assertEqual(background, "rgb(14, 17, 24)")

    def test_two_thousand_candidates_sort_and_filter(self):
        self.make_run(20, 100)
        self.show(width=360)
        self.assert_fits_the_window()
        self.assertEqual(self.browser.texts(FIRST_CELLS)[:2], ["1", "2"])
        self.browser.click("th[data-key=rank]")
        self.assertEqual(self.browser.texts(FIRST_CELLS)[:2], ["2,000", "1,999"])

        self.browser.click("th[data-key=adanet_loss]")
        self.browser.click("th[data-key=adanet_loss]")
        self.assertEqual(self.browser.texts(FIRST_CELLS)[0], "1,980")  # failures stay last

        self.browser.evaluate("""{
            const filter = document.querySelector("input[type=search]");
            filter.value = "FINAL";
            filter.dispatchEvent(new Event("input"));
        }""")
        self.assertEqual(self.browser.texts(FIRST_CELLS), ["1"])
        self.browser.click(".candidate")
        self.assertIn("compared by adanet_loss", self.browser.texts(".detail")[0])

    def test_a_generators_summaries(self):
        self.make_run(2, 3)
        self.show()
        self.assert_charts("temperature")
        self.assertIn("</script><!--<script>", self.browser.texts("#generator td"))
        widths = self.browser.evaluate("[...document.images].map((image) => image.naturalWidth)")
        self.assertEqual(widths, [2, 2])

    def test_a_search_with_no_iteration_yet(self):
        self.make_run(0, 3)
        self.show()
        self.assertIn("No iteration has finished yet.", self.browser.texts(".note"))


unittest.main(argv=sys.argv[:1])
