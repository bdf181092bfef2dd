name: Condensate verify
description: Run a pull request's tests with and without its change, and fail if it is unproven or needs review.
inputs:
  command:
    description: The test command. By default it is detected from the project's files.
  working-directory:
    description: Where the command runs.
    default: .
  refactor:
    description: "`true` if no behaviour changes, so that no test need fail first."
    default: "false"
  strict:
    description: "`true` to ask for review unless tests hold every changed place."
    default: "false"
  accept:
    description: Tests, files or places that a person has read and let through, one on each line.
  budget:
    description: The seconds after which no further place is tried.
  timeout:
    description: The limit for each run of the tests, in seconds.
runs:
  using: composite
  steps:
    - name: Install Condensate
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install"'
    - name: Verify the change
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/verify"'
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_REFACTOR: ${{ inputs.refactor }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
