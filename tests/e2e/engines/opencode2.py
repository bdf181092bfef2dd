from tests.e2e.engines import opencode


def launch(home, project, model_url, prompt):
    # Without `--standalone` it starts a background service, which would outlive the test.
    arguments, variables = opencode.launch(home, project, model_url, prompt)
    return ["run", "--standalone", *arguments[1:]], variables
