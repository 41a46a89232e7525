# Copy to .gitlab-ci.yml. Each runner takes a fixed slice of the suite; see docs/ci.md.
default:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y curl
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
    - mkdir shards
    - covfarm run --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" -o "shards/$CI_NODE_INDEX.profdata"
      --junit tests.xml --lit build/test --lit-program build/bin/llvm-lit
  artifacts:
    when: always # failed tests still leave a whole profile
    paths: [shards]
    reports:
      junit: tests.xml

merge:
  stage: merge
  when: always
  dependencies: [shard]
  script:
    - covfarm merge --shards 4 -o coverage.profdata shards
  artifacts:
    paths: [coverage.profdata]
