import { globSync, readFileSync } from 'node:fs';
import { checkImports, RULED_FOLDERS } from './import-rules.ts';

const files = globSync([...RULED_FOLDERS, 'scripts'].map((folder) => `${folder}/**/*.{ts,tsx}`));
const problems = checkImports(Object.fromEntries(files.map((file) => [file, readFileSync(file, 'utf8')])));
for (const problem of problems) console.error(problem);
if (problems.length > 0) process.exitCode = 1;
else console.log(`The imports of ${files.length} files keep the rules.`);
