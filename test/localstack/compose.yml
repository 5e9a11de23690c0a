# docker compose -f test/localstack/compose.yml up --wait && npm run test:localstack
services:
  localstack:
    # Images from March 2026 on need a LocalStack account, and its token.
    image: localstack/localstack:${LOCALSTACK_VERSION:-4.10.0}
    ports:
      - 127.0.0.1:4566:4566
    environment:
      SERVICES: dynamodb,sqs,s3
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:-}
      DISABLE_EVENTS: 1
