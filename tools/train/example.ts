/** Text in pieces, each inside or outside a person's name. */
export type Piece = { text: string; isName: boolean };
export type Example = Piece[];

export const plain = (text: string): Piece => ({ text, isName: false });
export const person = (text: string): Piece => ({ text, isName: true });
