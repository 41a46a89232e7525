# Copy to .github/workflows/. Runners join a standing coordinator as workers; see docs/ci.md.
name: Coverage
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
env:
  COVFARM_DEB: ${{ vars.COVFARM_DEB }}

jobs:
  submit:
    runs-on: ubuntu-24.04
    outputs:
      job: ${{ steps.submit.outputs.job }}
    steps:
      - uses: actions/checkout@v4
      - name: Install covfarm
        run: |
          curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB"
          sudo apt-get update && sudo apt-get install -y /tmp/covfarm.deb
      - run: ./build-with-coverage # yours
      - id: submit
        env:
          ACCESS: ${{ secrets.COVFARM_CLIENT_ACCESS }}
        run: |
          job=$(covfarm submit --access - --detach --deadline 7200 \
            --lit build/test --lit-program build/bin/llvm-lit <<< "$ACCESS")
          echo "job=$job" >> "$GITHUB_OUTPUT"

  # The job waits for no number of these, and loses nothing with one.
  worker:
    needs: submit
    runs-on: ubuntu-24.04
    continue-on-error: true
    strategy:
      fail-fast: false
      matrix:
        worker: [1, 2, 3, 4]
    steps:
      - name: Install covfarm
        run: |
          curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB"
          sudo apt-get update && sudo apt-get install -y /tmp/covfarm.deb
      - name: Let bubblewrap make namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # exec lets a cancellation reach it. Tests would inherit ACCESS.
      - env:
          ACCESS: ${{ secrets.COVFARM_WORKER_ACCESS }}
        run: exec env -u ACCESS covfarm worker --access - --idle-exit 60 <<< "$ACCESS"

  collect:
    needs: submit
    runs-on: ubuntu-24.04
    env:
      JOB: ${{ needs.submit.outputs.job }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Install covfarm
        run: |
          curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB"
          sudo apt-get update && sudo apt-get install -y /tmp/covfarm.deb
      - env:
          ACCESS: ${{ secrets.COVFARM_CLIENT_ACCESS }}
        run: |
          exec covfarm wait "$JOB" --access - -o coverage.profdata --bundle coverage.bundle \
            --junit tests.xml <<< "$ACCESS"
      # The patch is the last commit, or all that a merge commit brought.
      - name: Report
        if: ${{ !cancelled() }} # failed tests still leave a complete bundle
        run: |
          covfarm report coverage.bundle --diff HEAD^ --fail-under patch=80 \
            --markdown "$GITHUB_STEP_SUMMARY" --cobertura coverage.xml --annotations -
      - if: cancelled()
        env:
          ACCESS: ${{ secrets.COVFARM_CLIENT_ACCESS }}
        run: covfarm cancel "$JOB" --access - <<< "$ACCESS"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: coverage
          path: |
            coverage.profdata
            coverage.bundle
            coverage.xml
            tests.xml
