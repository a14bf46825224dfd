import unittest

import checkout


class Total(unittest.TestCase):
    def test_a_quarter_off(self):
        self.assertEqual(checkout.total([30, 10], 0.25), 30)
