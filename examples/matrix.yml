# What `npm start` runs: a job whose output becomes a matrix, and a job that needs them all.
name: Honey

on: push

jobs:
  scout:
    runs-on: ubuntu-latest
    outputs:
      flowers: ${{ steps.look.outputs.flowers }}
      commit: ${{ steps.look.outputs.commit }}
    steps:
      - uses: actions/checkout@v5
      - name: Look for flowers
        id: look
        run: |
          echo 'flowers=["clover", "heather", "lime"]' >> "$GITHUB_OUTPUT"
          echo "commit=$(git rev-parse --short HEAD)" >> "$GITHUB_OUTPUT"

  forage:
    needs: scout
    runs-on: ubuntu-latest
    strategy:
      matrix:
        flower: ${{ fromJSON(needs.scout.outputs.flowers) }}
    steps:
      - name: Visit the ${{ matrix.flower }}
        run: echo "Bringing back $FLOWER nectar"
        env:
          FLOWER: ${{ matrix.flower }}

  report:
    needs: [scout, forage]
    runs-on: ubuntu-latest
    steps:
      - name: Report
        run: echo "Foraging at $COMMIT ended in $RESULT"
        env:
          COMMIT: ${{ needs.scout.outputs.commit }}
          RESULT: ${{ needs.forage.result }}
