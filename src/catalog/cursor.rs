//! A cursor over the bytes of a sed or awk program.

pub(super) trait ByteCursor<'a> {
    fn remaining_mut(&mut self) -> &mut &'a [u8];

    fn next_byte(&mut self) -> Option<u8> {
        self.remaining_mut().split_off_first().copied()
    }

    /// Consumes the next byte and returns true if it equals `byte`.
    fn consume_byte(&mut self, byte: u8) -> bool {
        self.remaining_mut().first() == Some(&byte) && self.next_byte().is_some()
    }

    fn take_while(&mut self, predicate: impl Fn(u8) -> bool) -> &'a [u8] {
        let remaining = self.remaining_mut();
        let length = remaining
            .iter()
            .take_while(|&&byte| predicate(byte))
            .count();
        let (prefix, suffix) = remaining.split_at(length);
        *remaining = suffix;
        prefix
    }
}
