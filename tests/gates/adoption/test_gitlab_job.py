"""Which pipelines a push to a merge request gets. GitLab is imitated here, after its documentation and its source."""

import re
import subprocess

import pytest
import yaml

from forge.gates.adoption import initialise
from support.command import write

COMMON = {"CI_DEFAULT_BRANCH": "main", "CI_OPEN_MERGE_REQUESTS": "shop!1"}
BRANCH = COMMON | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "topic"}
REQUEST = COMMON | {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "abc123"}
FOR_REQUESTS = [{"if": '$CI_PIPELINE_SOURCE == "merge_request_event"'}]
TESTS = {"script": "pytest"}
PROJECTS = {
    "plain jobs": {"tests": TESTS},
    "stages of its own": {"stages": ["verify"], "tests": TESTS | {"stage": "verify"}},
    "jobs for merge requests": {"tests": TESTS | {"rules": FOR_REQUESTS}},
    "a workflow for merge requests": {"workflow": {"rules": FOR_REQUESTS}, "tests": TESTS},
    "a workflow for branches": {"workflow": {"rules": [{"if": "$CI_COMMIT_BRANCH"}]}, "tests": TESTS},
}


def holds(clause, variables):
    sides = [variables.get(side[1:]) if side[0] == "$" else side.strip('"') for side in re.split(" [=!]= ", clause)]
    return bool(sides[0]) if len(sides) == 1 else (sides[0] == sides[1]) == ("==" in clause)


def admits(rules, variables):
    met = (rule for rule in rules if all(holds(each, variables) for each in rule.get("if", '"a"').split(" && ")))
    return next(met, {"when": "never"}).get("when") != "never"


def pipelines(config):
    """The jobs of each. With no rules anywhere a job is for branches only, and `.post` alone makes no pipeline."""
    workflow = config.get("workflow", {}).get("rules")
    jobs = {name: job for name, job in config.items() if name not in ("workflow", "stages")}
    assert {job.get("stage", "test") for job in jobs.values()} <= {*config.get("stages", ["test"]), ".post"}
    usual = [{}] if workflow else [{"if": "$CI_COMMIT_BRANCH"}]
    events = [each for each in (BRANCH, REQUEST) if admits(workflow or [{}], each)]
    made = [{name for name, job in jobs.items() if admits(job.get("rules", usual), each)} for each in events]
    return [names for names in made if any(jobs[name].get("stage") != ".post" for name in names)]


def written(folder, project):
    write(folder, {".gitlab-ci.yml": yaml.safe_dump(project)} if project else {})
    return yaml.safe_load(initialise(folder, "gitlab")[1].path.read_text())


@pytest.mark.parametrize("project", PROJECTS.values(), ids=PROJECTS)
def test_the_job_joins_the_pipeline_that_has_the_project_s_tests(tmp_path, project):
    assert pipelines(project | written(tmp_path, project)) == [{"forge", "tests"}]


@pytest.mark.parametrize("tests", [TESTS, TESTS | {"rules": FOR_REQUESTS}])
def test_tests_that_are_added_later_join_the_job(tmp_path, tests):
    config = written(tmp_path, None)
    assert (pipelines(config), pipelines(config | {"tests": tests})) == ([{"forge"}], [{"forge", "tests"}])


def test_a_job_only_for_merge_requests_would_make_a_pipeline_without_the_tests():
    assert pipelines({"tests": TESTS, "forge": {"rules": FOR_REQUESTS}}) == [{"tests"}, {"forge"}]


@pytest.mark.parametrize(("variables", "base"), [(BRANCH, "origin/main"), (REQUEST, "abc123")])
def test_each_kind_of_pipeline_has_a_base(tmp_path, variables, base):
    line = written(tmp_path, PROJECTS["plain jobs"])["forge"]["script"][-1].replace("/tmp/forge/bin/forge", "echo")
    done = subprocess.run(["/bin/sh", "-c", line], env=variables | {"FOLDER": "."}, capture_output=True, text=True)
    assert done.stdout.startswith(f"check . --base {base} --format gitlab")


@pytest.mark.parametrize("status", [0, 100])
def test_the_job_installs_bubblewrap_and_goes_on_if_it_may_not(tmp_path, status):
    (line,) = [each for each in written(tmp_path, None)["forge"]["script"] if "bubblewrap" in each]
    write(tmp_path, {"apt-get": f'#!/bin/sh\necho "$*"\nexit {status}\n'}).joinpath("apt-get").chmod(0o755)
    done = subprocess.run(["/bin/sh", "-ec", line], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, "install -y -qq bubblewrap" in done.stdout) == (0, status == 0)
