import pytest

from offloadarch.support.process import Job, Outcome, RanAway, run_all, run_many


def shell(script, **options):
    return Job(["sh", "-c", script], **options)


def test_outcomes_come_in_the_order_of_the_jobs(tmp_path):
    jobs = [shell("sleep 0.1; echo a"), shell("pwd; exit 3", folder=str(tmp_path))]
    assert run_many(jobs, 30, at_once=2) == [Outcome(0, "a\n"), Outcome(3, f"{tmp_path}\n")]


def test_no_more_jobs_run_than_were_allowed(tmp_path):
    alone = shell("mkdir busy && sleep 0.02 && rmdir busy", folder=str(tmp_path))
    assert run_many([alone] * 4, 30, at_once=1) == [Outcome(0, "")] * 4


def test_a_job_that_runs_away_spoils_only_itself():
    flood, fine = run_many([Job(["yes"]), shell("echo a")], 30)
    assert "printed more than" in str(flood)
    assert fine == Outcome(0, "a\n")
    with pytest.raises(RanAway, match=r"no answer in 0\.1 seconds"):
        run_all([Job(["true"]), Job(["sleep", "30"])], 0.1)


def test_progress_sees_each_job():
    seen = []

    def progress(names):
        for name in names:
            yield name
            seen.append(name)

    run_many([Job(["true"])] * 3, 30, progress=progress)
    assert seen == ["true"] * 3
