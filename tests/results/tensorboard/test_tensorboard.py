"""TensorBoard's own reader gets back what a made-up search logged (see fixture.h)."""

import io
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    from PIL import Image
    from tensorboard.backend.event_processing import plugin_event_multiplexer
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
except ImportError:
    print("skipped: the Python package tensorboard is not installed")
    sys.exit(77)

ADANET, MAKE_RUN = sys.argv[1:3]
SCOPE = "adanet/adanet_weighted_ensemble"
ENSEMBLE = "ensemble/t1_net1_grow_complexity_regularized"
STEPS = [125, 150, 175, 200]  # of iteration 1


def export(run, output):
    command = [ADANET, "export", run, "--format", "tensorboard", "-o", output]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Events(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.run_path, cls.logs = Path(scratch.name, "run"), Path(scratch.name, "logs")
        subprocess.run([MAKE_RUN, cls.run_path, "3", "3"], check=True)
        for _ in range(2):  # a second export must not double the values
            export(cls.run_path, cls.logs).check_returncode()
        cls.events = EventMultiplexer(size_guidance={"histograms": 0, "images": 0})
        cls.events.AddRunsFromDirectory(str(cls.logs)).Reload()

    def assert_scalars(self, folder, tag, steps, values):
        events = self.events.Scalars(folder, tag)
        self.assertEqual([event.step for event in events], steps)
        for event, value in zip(events, values, strict=True):
            self.assertAlmostEqual(event.value, value, places=6)

    def assert_curve(self, folder, tag, last):
        self.assert_scalars(folder, tag, STEPS, [last * 4 / i for i in (1, 2, 3, 4)])

    def texts(self, folder, tag):
        plugin = self.events.SummaryMetadata(folder, tag).plugin_data.plugin_name
        self.assertEqual(plugin, "text")
        return [e.tensor_proto.string_val[0].decode() for e in self.events.Tensors(folder, tag)]

    def test_top_level_follows_the_leader(self):
        ends = [100, 200, 300]
        self.assert_scalars(".", "loss", ends, [1 / 2, 1 / 3, 1 / 3])
        self.assert_scalars(".", "iteration/adanet/iteration", ends, [0, 1, 2])
        self.assert_scalars("eval", "auc", ends, [1, 1, 1])
        self.assert_scalars("eval", "best_ensemble_index_1", [200], [2])
        self.assert_scalars("eval", "best_ensemble_index_2", [300], [0])
        self.assertEqual(self.texts("eval", "architecture/adanet/ensembles"), ["| net |"] * 3)

    def test_subnetworks_give_each_fold_and_the_mean(self):
        folder = "subnetwork/t1_net1"
        self.assert_curve(folder, "loss", 1 / 6)
        self.assert_scalars(
            folder, "iteration_step/adanet/iteration_step", STEPS, [25, 50, 75, 100]
        )
        self.assert_curve(f"{folder}/eval", "folds/loss/1", 1)
        self.assert_curve(f"{folder}/eval", "loss", 2 / 3)

    def test_ensembles_use_adanets_tags(self):
        self.assert_curve(ENSEMBLE, f"adanet_loss/{SCOPE}", 1 / 3 + 0.0001)
        self.assert_curve(ENSEMBLE, f"mixture_weight_norms/{SCOPE}/subnetwork_0", 0.5)
        norms = self.events.Histograms(ENSEMBLE, f"mixture_weights/{SCOPE}")[-1].histogram_value
        self.assertEqual((norms.num, norms.sum, sum(norms.bucket)), (1, 0.5, 1))

    def test_a_generators_values_stay_within_the_export(self):
        folder = "generator/_._maker"
        self.assert_scalars(folder, "temperature", [0, 100, 200], [0, 1, 2])
        self.assertEqual(self.texts(folder, "<i>note</i>")[0], "</script><!--<script>")
        event = self.events.Images(folder, "map")[0]
        image = Image.open(io.BytesIO(event.encoded_image_string))
        self.assertEqual((event.width, event.height), image.size)
        self.assertEqual(list(image.tobytes()), [255, 0, 0, 0, 255, 0, 0, 0, 255, 9, 9, 9])


class SecondExport(unittest.TestCase):
    def test_it_replaces_the_first_wholly_even_for_a_running_reader(self):
        with tempfile.TemporaryDirectory() as scratch:
            long, short, logs = (Path(scratch, name) for name in ("long", "short", "logs"))
            subprocess.run([MAKE_RUN, long, "3", "3"], check=True)
            subprocess.run([MAKE_RUN, short, "2", "3"], check=True)
            export(long, logs).check_returncode()
            export(long, logs / "another").check_returncode()
            mine = [logs / "subnetwork/t2_net0/notes", logs / "events.out.tfevents.1.adanet"]
            for path in mine:
                path.write_text("mine")
            kept = {*mine, *(logs / "another").rglob("*.adanet")}
            running = plugin_event_multiplexer.EventMultiplexer()
            running.AddRun(str(logs / "eval"), "eval").Reload()

            for run, steps in [(short, [100, 200]), (long, [100, 200, 300]), (short, [100, 200])]:
                export(run, logs).check_returncode()
                running.Reload()
                self.assertEqual([event.step for event in running.Tensors("eval", "loss")], steps)
            files = {path for path in logs.rglob("*") if path.is_file()}
            self.assertLessEqual(kept, files)
            self.assertEqual([path for path in files - kept if "/t2_" in str(path)], [])
            self.assertFalse((logs / "subnetwork/t2_net1").exists())


unittest.main(argv=sys.argv[:1])
