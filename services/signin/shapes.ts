export const isSignInToken = (key: string): boolean => /^closi_[0-9a-f]{64}$/.test(key);

export const isJwt = (key: string): boolean => /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/.test(key);

/** These name a person, so the call has to name the workspace. */
export const namesPerson = (key: string): boolean => isSignInToken(key) || isJwt(key);
