# Copy to .github/workflows/. Each runner takes a fixed slice of the suite; see docs/ci.md.
name: Coverage
on: [push, pull_request]
permissions:
  contents: read
env:
  COVFARM_DEB: ${{ vars.COVFARM_DEB }}
  SHARDS: 4 # as many as the matrix has

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: ./build-with-coverage # yours
      - run: tar --exclude='*.o' -cf build.tar build # an artifact would lose modes and links
      - uses: actions/upload-artifact@v4
        with:
          name: build
          path: build.tar
          retention-days: 1

  shard:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - name: Install covfarm
        run: |
          curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB"
          sudo apt-get update && sudo apt-get install -y /tmp/covfarm.deb
      - uses: actions/download-artifact@v4
        with:
          name: build
      - run: |
          tar -xf build.tar && mkdir shards bundles
          exec covfarm run --shard "$SHARD/$SHARDS" -o "shards/$SHARD.profdata" \
            --bundle "bundles/$SHARD.bundle" \
            --lit build/test --lit-program build/bin/llvm-lit
      - if: ${{ !cancelled() }} # failed tests still leave a whole profile
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          overwrite: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ matrix.shard }}
          path: bundles
          overwrite: true

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Install covfarm
        run: |
          curl -fsSL -o /tmp/covfarm.deb "$COVFARM_DEB"
          sudo apt-get update && sudo apt-get install -y /tmp/covfarm.deb
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - uses: actions/download-artifact@v4
        with:
          pattern: bundle-*
          path: bundles
          merge-multiple: true
      - run: |
          covfarm merge --shards "$SHARDS" -o merged.profdata shards
          mv merged.profdata coverage.profdata # only a complete profile is published
      # In a pull request, the checkout is its merge into the base, so HEAD^ is that base.
      - name: Report
        run: |
          covfarm report bundles/*.bundle --bundle coverage.bundle \
            --diff HEAD^ --fail-under patch=80 \
            --markdown "$GITHUB_STEP_SUMMARY" --cobertura coverage.xml --annotations -
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: coverage
          path: |
            coverage.profdata
            coverage.bundle
            coverage.xml
