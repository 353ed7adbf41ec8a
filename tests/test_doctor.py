"""`minitfm doctor` on machines that this one is made to look like."""

import sys
from importlib import metadata
from types import SimpleNamespace

import pytest
from small_runs import shell_words

from minitfm.cli import diagnosis
from minitfm.cli.diagnosis import Driver
from minitfm.machine import gpu_problem

H100, T4, V100 = Driver(13000, "H100", 90), Driver(12040, "Tesla T4", 75), Driver(13000, "V100", 70)


@pytest.fixture
def machine(monkeypatch):
    def pretend(driver, **cupys):
        monkeypatch.setattr(diagnosis, "find_driver", lambda: driver)
        monkeypatch.setattr("minitfm.cli.doctor.gpu_problem", lambda: "it is only pretended")
        names = {name.replace("_", "-"): version for name, version in cupys.items()}
        monkeypatch.setattr(diagnosis, "installed_cupys", lambda: names)
        return {finding.subject: finding for finding in diagnosis.examine()}

    return pretend


def test_a_machine_with_no_gpu_is_healthy(cli, machine):
    findings, result = machine(None), cli("doctor")
    assert result.status == 0 and result.out.endswith("will run on the CPU.\n")
    assert [findings[name].status for name in ("BLAS", "threads", "driver")] == ["ok"] * 2 + [
        "absent"
    ]
    assert "cores usable" in result.out and "CuPy" not in findings


def test_a_kernel_that_the_environment_holds_down_is_mentioned(machine, monkeypatch):
    pool = {"user_api": "blas", "architecture": "Haswell", "num_threads": 2}
    monkeypatch.setattr("threadpoolctl.threadpool_info", lambda: [pool])
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)
    assert machine(None)["BLAS"].detail.endswith("Haswell") and not machine(None)["BLAS"].hint
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    assert "unset OPENBLAS_CORETYPE" in machine(None)["BLAS"].hint


@pytest.mark.parametrize(("driver", "wheel"), [(H100, "13x"), (T4, "12x"), (V100, "12x")])
def test_the_install_command_suits_the_driver_and_the_card(machine, driver, wheel):
    finding = machine(driver)["CuPy"]
    python, *words = shell_words(finding.hint)
    assert finding.status == "absent" and python == sys.executable
    assert words[:3] == ["-m", "pip", "install"] and words[3].startswith(f"cupy-cuda{wheel}[ctk]")
    assert all(word.startswith(("ml_dtypes", "ml-dtypes")) for word in words[4:])


def test_a_checkout_that_is_not_installed_still_gets_a_command(machine, monkeypatch):
    def requires(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", requires)
    assert ".[cuda12]" in machine(T4)["CuPy"].hint


@pytest.mark.parametrize(
    ("cupys", "fault"),
    [
        ({"cupy_cuda13x": "14.2.0"}, "cannot run CUDA 13"),
        ({"cupy_cuda12x": "13.6.0"}, "needs CuPy 14"),
        ({"cupy_cuda12x": "14.2.0", "cupy": "14.2.0"}, "overwrite one another"),
    ],
)
def test_the_wrong_cupy_is_to_be_removed_first(cli, machine, cupys, fault):
    finding = machine(T4, **cupys)["CuPy"]
    remove, install = finding.hint.splitlines()
    assert fault in finding.detail and "cupy-cuda12x[ctk]" in install
    assert remove.endswith("uninstall -y " + " ".join(cupys).replace("_", "-"))
    assert cli("doctor").status == 1


def test_a_cupy_that_is_there_already_is_kept(machine):
    """Colab's is built for CUDA 12, though its driver could run 13."""
    finding = machine(Driver(13000, "Tesla T4", 75), cupy_cuda12x="14.0.1")["CuPy"]
    assert (finding.status, finding.hint) == ("ok", "")


def test_a_cupy_that_cannot_be_imported_is_not_to_be_joined_by_another(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("raise ImportError('libcudart.so.12 is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    problem = gpu_problem.__wrapped__()
    assert "libcudart" in problem and "minitfm doctor" in problem and "pip" not in problem


def test_examination_stops_at_the_first_fault(machine, monkeypatch):
    assert machine(Driver(11080, "K80", 37))["driver"].status == "FAILED"
    assert "CUDA_VISIBLE_DEVICES" in machine(Driver(13000))["GPU"].hint

    def no_compiler():
        raise OSError("libnvrtc.so.12: cannot open shared object file\nand much more")

    monkeypatch.setattr(diagnosis, "_test_kernel", no_compiler)
    findings = machine(H100, cupy_cuda12x="14.2.0")
    assert findings["test kernel"].detail.endswith("shared object file")
    assert "cupy-cuda12x[ctk]" in findings["test kernel"].hint  # not a second CuPy beside it
    assert "test product" not in findings


def test_the_driver_is_asked_directly_when_there_is_no_cupy(monkeypatch):
    def answer(result, value):
        result._obj.value = value  # through the pointer
        return 0

    library = SimpleNamespace(
        cuDriverGetVersion=lambda result: answer(result, 12040),
        cuInit=lambda flags: 0,
        cuDeviceGet=answer,
        cuDeviceGetName=lambda text, size, device: setattr(text, "value", b"Tesla T4"),
        cuDeviceGetAttribute=lambda result, which, device: answer(result, {75: 7, 76: 5}[which]),
    )
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(diagnosis.ctypes, "CDLL", lambda name: library)
    assert diagnosis.find_driver() == T4
    library.cuInit = lambda flags: 100  # CUDA_ERROR_NO_DEVICE
    assert diagnosis.find_driver() == Driver(12040)
