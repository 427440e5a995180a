// Apart from the schemas, so that the store's thread writes leaves without loading a validator.
export const statementType = "https://in-toto.io/Statement/v1";
export const receiptType = "urn:cloister:receipt:v1";
export const actionType = "urn:cloister:action:v1";
export const bundleType = "urn:cloister:bundle:v2";
export const firstBundleType = "urn:cloister:bundle:v1";
