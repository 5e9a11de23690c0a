import type { ContainerLimits } from '../../protocol/ci/pools.ts';

/** They go after a workflow's own `options`, since docker takes the last of each. */
export function limitFlags({ cpus, memoryMb, io }: ContainerLimits = {}): string[] {
  const onDisk = (unit: string, rate: string) =>
    ['read', 'write'].map((way) => `--device-${way}-${unit}=${io?.device}:${rate}`);
  return [
    ...(cpus ? [`--cpus=${cpus}`] : []),
    // With swap, a container could have as much again.
    ...(memoryMb ? [`--memory=${memoryMb}m`, `--memory-swap=${memoryMb}m`] : []),
    ...(io?.mbPerSecond ? onDisk('bps', `${io.mbPerSecond}mb`) : []),
    ...(io?.operationsPerSecond ? onDisk('iops', String(io.operationsPerSecond)) : []),
  ];
}
