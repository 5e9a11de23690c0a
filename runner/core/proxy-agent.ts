// Loaded on demand in place of the package: in a bundle, `import()` of a CommonJS one gives only a default export.
export { EnvHttpProxyAgent } from 'undici';
