import { CfnOutput, CfnParameter, Stack, type StackProps } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { Cell, type CellProps } from './cell.ts';

export interface CellStackProps extends StackProps {
  /** The cell. Its admin token's hash is the stack's parameter `AdminTokenSha256`. */
  readonly cell: Omit<CellProps, 'adminTokenSha256'>;
}

/** A stack of one cell, with the API's URL as its output `Url`. */
export class CellStack extends Stack {
  readonly cell: Cell;

  constructor(scope: Construct, id: string, { cell, ...props }: CellStackProps) {
    super(scope, id, { description: `Waggle cell ${cell.name}`, ...props });
    const hash = new CfnParameter(this, 'AdminTokenSha256', {
      description: 'The SHA-256, in hex, of the token that administers the cell',
      allowedPattern: '^[0-9a-f]{64}$',
      constraintDescription: 'must be 64 lower-case hex digits: the hash of the token, and not the token',
    });
    this.cell = new Cell(this, 'Cell', { ...cell, adminTokenSha256: hash.valueAsString });
    new CfnOutput(this, 'Url', { description: 'The value for WAGGLE_URL', value: this.cell.url });
  }
}
