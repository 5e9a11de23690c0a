# waggle run -W examples/deploy.yml --event workflow_dispatch --input target=production --secret DEPLOY_KEY=hunter2
name: Deploy

on:
  workflow_dispatch:
    inputs:
      target:
        type: choice
        options: [staging, production]
        default: staging

# One deploy for each target at a time.
concurrency: deploy-${{ inputs.target }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    steps:
      - name: Deploy to ${{ inputs.target }}
        run: echo "The key is $DEPLOY_KEY, which the log masks"
        env:
          DEPLOY_KEY: ${{ secrets.DEPLOY_KEY }}

  notify:
    needs: deploy
    if: always()
    runs-on: ubuntu-latest
    steps:
      - run: echo "The deploy ended in ${{ needs.deploy.result }}"
