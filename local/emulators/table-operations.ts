/** The operations of DynamoDB that cells use, each as dynalite validates and performs it. */
/// <reference path="./dynalite.d.ts" />
import batchGetItem from 'dynalite/actions/batchGetItem.js';
import batchWriteItem from 'dynalite/actions/batchWriteItem.js';
import createTable from 'dynalite/actions/createTable.js';
import deleteItem from 'dynalite/actions/deleteItem.js';
import describeTable from 'dynalite/actions/describeTable.js';
import getItem from 'dynalite/actions/getItem.js';
import putItem from 'dynalite/actions/putItem.js';
import query from 'dynalite/actions/query.js';
import scan from 'dynalite/actions/scan.js';
import updateItem from 'dynalite/actions/updateItem.js';
import batchGetItemRules from 'dynalite/validations/batchGetItem.js';
import batchWriteItemRules from 'dynalite/validations/batchWriteItem.js';
import createTableRules from 'dynalite/validations/createTable.js';
import deleteItemRules from 'dynalite/validations/deleteItem.js';
import describeTableRules from 'dynalite/validations/describeTable.js';
import getItemRules from 'dynalite/validations/getItem.js';
import putItemRules from 'dynalite/validations/putItem.js';
import queryRules from 'dynalite/validations/query.js';
import scanRules from 'dynalite/validations/scan.js';
import updateItemRules from 'dynalite/validations/updateItem.js';

export const OPERATIONS = new Map([
  ['BatchGetItem', { perform: batchGetItem, rules: batchGetItemRules }],
  ['BatchWriteItem', { perform: batchWriteItem, rules: batchWriteItemRules }],
  ['CreateTable', { perform: createTable, rules: createTableRules }],
  ['DeleteItem', { perform: deleteItem, rules: deleteItemRules }],
  ['DescribeTable', { perform: describeTable, rules: describeTableRules }],
  ['GetItem', { perform: getItem, rules: getItemRules }],
  ['PutItem', { perform: putItem, rules: putItemRules }],
  ['Query', { perform: query, rules: queryRules }],
  ['Scan', { perform: scan, rules: scanRules }],
  ['UpdateItem', { perform: updateItem, rules: updateItemRules }],
]);
