# Copy to .gitlab-ci.yml. Each runner takes a fixed slice of the suite; see docs/ci.md.
default:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y curl git
    - curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB" && apt-get install -y /tmp/covfarm.deb

stages: [build, test, merge]

build:
  stage: build
  script:
    - ./build-with-coverage # yours
  artifacts:
    paths: [build]
    exclude: ["build/**/*.o"]
    expire_in: 1 day

shard:
  stage: test
  parallel: 4 # as many as merge expects
  dependencies: [build]
  script:
    - mkdir shards bundles
    - covfarm run --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" -o "shards/$CI_NODE_INDEX.profdata"
      --bundle "bundles/$CI_NODE_INDEX.bundle"
      --junit tests.xml --lit build/test --lit-program build/bin/llvm-lit
  artifacts:
    when: always # failed tests still leave a whole profile
    paths: [shards, bundles]
    reports:
      junit: tests.xml

merge:
  stage: merge
  when: always
  dependencies: [shard]
  variables:
    GIT_DEPTH: "0" # the diff's base may be far back
  script:
    - covfarm merge --shards 4 -o merged.profdata shards
    - mv merged.profdata coverage.profdata # only a complete profile is published
    - covfarm report bundles/*.bundle --bundle coverage.bundle
      --diff "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD^}" --fail-under patch=80
      --markdown coverage.md --cobertura coverage.xml
  coverage: '/^TOTAL\s+\S+\s+([\d.]+)%/'
  artifacts:
    when: always
    paths: [coverage.profdata, coverage.bundle, coverage.md]
    reports:
      coverage_report: {coverage_format: cobertura, path: coverage.xml}
