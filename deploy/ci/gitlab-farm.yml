# Copy to .gitlab-ci.yml. Runners join a standing coordinator as workers; see docs/ci.md.
# COVFARM_CLIENT_ACCESS and COVFARM_WORKER_ACCESS are CI/CD variables of the type File.
default:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y curl git
    - curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB" && apt-get install -y /tmp/covfarm.deb

submit:
  script:
    - ./build-with-coverage # yours
    - covfarm submit --access "$COVFARM_CLIENT_ACCESS" --detach --deadline 7200
      --lit build/test --lit-program build/bin/llvm-lit > job
  artifacts:
    paths: [job]

# The job waits for no number of these, and loses nothing with one.
worker:
  needs: [submit]
  parallel: 4
  allow_failure: true
  variables:
    GIT_STRATEGY: none
  script:
    - covfarm worker --access "$COVFARM_WORKER_ACCESS" --idle-exit 60

collect:
  needs: [submit]
  variables:
    GIT_STRATEGY: none
  script:
    - covfarm wait "$(cat job)" --access "$COVFARM_CLIENT_ACCESS"
      -o coverage.profdata --bundle coverage.bundle --junit tests.xml
  artifacts:
    when: always
    paths: [coverage.profdata, coverage.bundle]
    reports:
      junit: tests.xml

report:
  needs: [collect]
  when: always # failed tests still leave a complete bundle
  variables:
    GIT_DEPTH: "0" # the diff's base may be far back
  script:
    - covfarm report coverage.bundle
      --diff "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD^}" --fail-under patch=80
      --markdown coverage.md --cobertura coverage.xml
  coverage: '/^TOTAL\s+\S+\s+([\d.]+)%/'
  artifacts:
    when: always
    paths: [coverage.md]
    reports:
      coverage_report: {coverage_format: cobertura, path: coverage.xml}
