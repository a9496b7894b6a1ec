from headstart.pipeline.service import Service


def start_evaluator(service: Service) -> None:
    pass
