from offloadarch.core.loading import LoadRule


class AcmeLoadRule(LoadRule):
    """A GPU loads the newest code of its own generation that is no newer than itself: zap11 loads zap10."""

    def fits(self, code, gpu):
        return code.processor[:4] == gpu.processor[:4] and code <= gpu

    def by_preference(self, fitting):
        return sorted(fitting, reverse=True)


PART = AcmeLoadRule()
