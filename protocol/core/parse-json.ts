import { messageOf } from './errors.ts';

/**
 * `JSON.parse`, for text that may hold a secret. The parser's own message quotes a piece of the text, too short
 * to be recognised and masked, so only its position is kept. `subject` begins the message.
 */
export function parseJson(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const where = /line \d+ column \d+(?=\)$)/.exec(messageOf(error));
    throw new SyntaxError(`${subject} is not JSON${where ? `, from ${where[0]} on` : ''}`);
  }
}
