declare module 'dynalite/actions/*' {
  const action: (store: object, input: object, done: (error: unknown, output?: object) => void) => void;
  export default action;
}

declare module 'dynalite/validations/index.js' {
  const validations: {
    checkTypes(input: unknown, types: object): object;
    checkValidations(input: object, types: object, custom: unknown, store: object): void;
  };
  export default validations;
}

declare module 'dynalite/validations/*' {
  const rules: { types: object; custom: unknown };
  export default rules;
}
