/** The least that a function with a table can load. */
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';

export const client: DynamoDBClient = new DynamoDBClient();

export async function handler(): Promise<void> {}
